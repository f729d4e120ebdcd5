"""Builds the request for a provider. The inspector of the designer shares these steps."""
