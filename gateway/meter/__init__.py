"""The metering proxy. Follow a call from `front` through `calls` to `cashier`; the package `metering` reads it."""
