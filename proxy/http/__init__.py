"""HTTP on both sides: the client connection, the upstream, and what passes between them."""
