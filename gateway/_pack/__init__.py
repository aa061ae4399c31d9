"""Writes op packs, and starts projects that build one. `gateway._ops.packs` reads them."""
