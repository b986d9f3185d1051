"""What toolmend says to a model, or to the app's user."""
