"""PASS on a frozen OWL-ViT, as a plain library."""
