"""CEL, parsed and evaluated here: no engine has one kind of number, tells an absent argument, and keeps a budget."""
