"""Routes: parse, call, render. `api` serves programs; `pages` and `designer` serve people."""
