"""An archive's folders on this machine, and the files in them."""
