package dispatch

import (
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"crawld/fetcher"
	"crawld/scheduler/internal/times"
)

// offlineAfter different hosts that fall silent in a row put the fault on our side.
const offlineAfter = 20

// witness is what a pool's calls have shown of the parties that all its hosts share.
type witness struct {
	// servedAt is the start of the last call that the service ran in good order.
	servedAt time.Time
	// answeredAt is the start of the last call that a host answered, and heardAt its end.
	answeredAt, heardAt time.Time
	silentHosts         streak
	// route is direct's way out. ownRoutes holds those that jobs choose, by their options.
	route     health
	ownRoutes *simplelru.LRU[string, *health]
}

func newWitness() witness {
	return witness{route: health{probe: trial{poolWide: true}}, ownRoutes: newCache[string, *health](256)}
}

func newCache[K comparable, V any](size int) *simplelru.LRU[K, V] {
	cache, _ := simplelru.NewLRU[K, V](size, nil) // fails only for a size below 1
	return cache
}

// entry returns what the cache holds for key, adding a zero value if it has nothing.
func entry[K comparable, V any](cache *simplelru.LRU[K, *V], key K) *V {
	value, found := cache.Get(key)
	if !found {
		value = new(V)
		cache.Add(key, value)
	}
	return value
}

func (w *witness) observe(e evidence, host string, now time.Time) {
	if e.Cause.Party() != fetcher.PartyService {
		w.servedAt = times.Latest(w.servedAt, e.start)
	}
	switch {
	case e.Status != 0:
		w.answeredAt, w.heardAt, w.silentHosts = times.Latest(w.answeredAt, e.start), now, nil
	case e.Cause == fetcher.NoAnswer && !e.failedBefore && !e.start.Before(w.heardAt):
		w.silentHosts.add(host)
	}
}

// offline is whether no host answers, so that a silence says nothing about any of them.
func (w *witness) offline() bool { return len(w.silentHosts) >= offlineAfter }
