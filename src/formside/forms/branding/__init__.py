"""Brands: how a workspace's forms look. `store.resolve_brand` gives the one that a form is shown in."""
