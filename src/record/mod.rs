//! Statistics, video, logs and the scoreboard.
