package fronts

import (
	"maps"
	"slices"
)

// ContainerTypes lists the types that have a layout.
func ContainerTypes() []string { return slices.Sorted(maps.Keys(layouts)) }
