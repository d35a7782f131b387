package dispatch

import (
	"math/rand/v2"
	"testing"
	"time"

	"distributor/workitem"
)

func TestAClassRestsOnlyAfterADearSmallBatch(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		batch             workitem.Batched
		took, most, least time.Duration
	}{
		"many commits, slow database":  {workitem.Batched{Arrived: 400}, 10 * ms, 100 * ms, 100 * ms},
		"many commits, quick database": {workitem.Batched{Arrived: 400}, ms, 20 * ms, ms},
		"a lone notification":          {workitem.Batched{Arrived: 1}, time.Second, ms, 0},
		"a large batch":                {workitem.Batched{Arrived: 5000}, time.Second, 0, 0},
		"more are waiting":             {workitem.Batched{Arrived: 400, Arrivals: 7}, time.Second, 0, 0},
	} {
		b := batched{Batched: c.batch, took: c.took}
		if rest := b.rest(); rest < c.least || rest > c.most {
			t.Errorf("%s: rests %v, want %v to %v", name, rest, c.least, c.most)
		}
	}

	random := rand.New(rand.NewPCG(8, 1))
	for range 2000 {
		b := batched{Batched: workitem.Batched{Arrived: random.IntN(3000)}, took: time.Duration(random.Int64N(int64(time.Minute)))}
		if rest := b.rest(); rest < 0 || rest > 100*ms {
			t.Fatalf("after %d in %v, rests %v", b.Arrived, b.took, rest)
		}
	}
}
