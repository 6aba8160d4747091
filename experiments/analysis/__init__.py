"""Statistics on rows of results. The deal is the unit of sampling."""
