"""`toolmend demo`: the real proxy in front of a scripted provider."""
