package limit

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

// The load is never below a gateway's count, whatever its phase and however
// late each call arrived, and fallsTo never makes a call wait needlessly.
func TestWindowCoversEveryGateway(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		upTo := func(longest time.Duration) time.Duration {
			return time.Duration(rapid.Int64Range(0, int64(longest/time.Millisecond)).Draw(t, "ms")) * time.Millisecond
		}
		var w window
		var arrivals []tick
		now := firstTick
		for range rapid.IntRange(1, 60).Draw(t, "calls") {
			now += upTo(20 * time.Second)
			w.add(now, 1)
			arrivals = append(arrivals, now+upTo(travel))
		}
		now += upTo(time.Minute)
		_, load := w.span(now)
		for elapsed := time.Duration(0); elapsed < time.Minute; elapsed += 70 * time.Millisecond {
			count := 0.0
			for _, at := range arrivals {
				if at >= now-elapsed {
					count++
				} else if at >= now-elapsed-time.Minute {
					count += 1 - elapsed.Minutes()
				}
			}
			if count > load+1e-9 {
				t.Fatalf("%v into its minute a gateway counts %v, above the load of %v", elapsed, count, load)
			}
		}
		if most := float64(int(load) - 1); most >= 0 && w.exceeds(most, now) {
			if early := w.fallsTo(most, now) - grain; early > now {
				if _, load := w.span(early); load <= most {
					t.Fatalf("the load is down to %v well before fallsTo says", load)
				}
			}
		}
	})
}
