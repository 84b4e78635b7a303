"""The models inside a wrapper or a stixel: calling them, and stand-ins for missing classes."""
