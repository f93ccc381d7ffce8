package fronts

import (
	"maps"
	"slices"
)

// ContainerTypes lists the types that have a layout.
func ContainerTypes() []string { return slices.Sorted(maps.Keys(layouts)) }

// CheckEmbedHost is the guard on each connection for an embed, which a test can ask without making one.
var CheckEmbedHost = checkEmbedHost
