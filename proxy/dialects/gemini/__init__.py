"""Google's own API, for Gemini and Vertex."""
