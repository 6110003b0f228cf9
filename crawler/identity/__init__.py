"""Who a crawler is: checking the claims of others, and publishing our own."""
