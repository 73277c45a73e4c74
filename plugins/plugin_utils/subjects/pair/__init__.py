"""Check and configure remote debugging between a client and one of its target hosts."""
