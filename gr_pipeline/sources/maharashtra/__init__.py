"""Maharashtra's GR portal, and the names that its archive has always used."""
