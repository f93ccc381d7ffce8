package web

// The values of Cache-Control. Fastly ignores no-cache and no-store, and keeps an answer that has neither "private" nor a
// max-age for an hour, also a redirect, a 404 or a 410. So every value has one of those two.
const (
	// CachePurged is for an address that is purged when its answer changes. The max-age bounds browsers' copies, and a lost purge.
	CachePurged = "public, max-age=60"
	// CacheUnpurged is for a public address that no purge reaches. A browser revalidates its copy, and a CDN keeps none.
	// With max-age=0 in place of "private", Fastly would send concurrent requests for the address one after another.
	CacheUnpurged = "private, no-cache"
	// CacheFile is for a file that changes only with a restart, such as a style sheet.
	CacheFile = "public, max-age=300"
	// CacheNever is for errors, and for answers that need a key. A Handler that sets no other value sends it.
	CacheNever = "private, no-store"
)
