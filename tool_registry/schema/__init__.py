"""JSON Schema as tools really use it: read leniently, enforced exactly, and bounded in cost."""
