"""Records, keys, departments and what is due. Pure: nothing here reads a file or the network."""
