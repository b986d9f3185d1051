"""The dashboard: static pages that use the admin API."""
