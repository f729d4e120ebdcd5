"""Signing in through a workspace's identity provider, by OpenID Connect."""
