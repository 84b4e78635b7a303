"""One model for all the data, with a calibration map in every stixel."""
