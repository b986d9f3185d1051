"""`toolmend run`: one command, with a proxy of its own."""
