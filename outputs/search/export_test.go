package search

// PositionOf lets a test find two stories that collide.
var PositionOf = positionOf
