"""The services that keep our copies, and the rules for what is believed of them and written to them."""
