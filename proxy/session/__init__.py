"""One request, over all its attempts: it carries out the core's decisions, and has a `Host` do the waiting."""
