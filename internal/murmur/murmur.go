// Package murmur is the hash that Java Kafka clients partition by. kafka-go has it only inside a balancer,
// and the database needs the number itself, to hand pending work to the owner of a document's partition.
package murmur

import "encoding/binary"

// Hash is never negative. Modulo a topic's partition count, it is the key's partition.
func Hash(key []byte) int64 {
	const m = 0x5bd1e995
	h := 0x9747b28c ^ uint32(len(key))
	for ; len(key) >= 4; key = key[4:] {
		k := binary.LittleEndian.Uint32(key) * m
		h = h*m ^ (k^k>>24)*m
	}
	for i, b := range key {
		h ^= uint32(b) << (8 * i)
	}
	if len(key) > 0 {
		h *= m
	}
	h = (h ^ h>>13) * m
	return int64((h ^ h>>15) & 0x7fffffff)
}
