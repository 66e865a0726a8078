"""The statistical methods, as recipes over :mod:`jaxlasso.core`."""
