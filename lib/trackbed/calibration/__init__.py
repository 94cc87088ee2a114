"""What `calibrate` stands on: the ride as `channels` along the track, and the `regression` on them."""
