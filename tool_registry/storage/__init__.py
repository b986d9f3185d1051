"""The database: its tables, its migrations and the history of the registry."""
