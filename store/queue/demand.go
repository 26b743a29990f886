package queue

// Demand says which jobs a pool can use now.
type Demand struct {
	// Jobs is how many that can start it wants in its buffer, and Most how many it takes at all.
	Jobs, Most int
	// Marked is how many may be marked as "may have been sent". The rest are left unmarked.
	Marked int
	// Waiting counts the jobs in its buffer that can start.
	Waiting map[Precedence]int
	// Rooms holds the room of each host that has another than NewHost.
	Rooms   map[string]Room
	NewHost Room
}

// Precedence is what decides whether a waiting job keeps another from the next slot.
type Precedence struct {
	Priority int64
	HostBusy bool
}

// Room is how many jobs a pool takes for one host.
type Room struct {
	Jobs int
	// Waiting is how many it has, of which none has a priority below Lowest.
	Waiting int
	Lowest  int64
	// Probe means that the host is in trouble, and its next job is to show whether that is over.
	Probe bool
}

// want is how many more jobs of a priority the pool takes. Those of a lower one do not
// count against it, so urgent work never waits behind a full buffer. Nor do those of the
// same priority whose host is busy, since the job's own host may not be.
func (d *Demand) want(priority int64) int {
	want := d.Jobs
	for others, jobs := range d.Waiting {
		if others.Priority > priority || others.Priority == priority && !others.HostBusy {
			want -= jobs
		}
	}
	return min(want, d.Most)
}

func (d *Demand) room(host string) Room {
	if room, found := d.Rooms[host]; found {
		return room
	}
	return d.NewHost
}

// free is how many more jobs of a priority the host takes.
func (r Room) free(priority int64) int {
	if priority > r.Lowest && r.Waiting < 2*r.Jobs && !r.Probe {
		return min(r.Jobs, 2*r.Jobs-r.Waiting)
	}
	return r.Jobs - r.Waiting
}
