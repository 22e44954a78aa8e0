"""The store of a deployment with several processes. It needs Redis 7.0 or later."""
