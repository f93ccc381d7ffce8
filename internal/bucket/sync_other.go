//go:build !linux

package bucket

// syncTogether leaves every path to be synced by itself, since only Linux can wait for a whole file system.
func syncTogether(paths []string) (left []string, err error) { return paths, nil }
