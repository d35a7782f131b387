package deliver

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"distributor/adf"
	"distributor/internal/plan"
	"distributor/workitem"
)

const (
	// automaticThreads caps an application's work items where ThreadPoolSize does not.
	automaticThreads = 8192
	// claimItems is the most work items of one claim.
	claimItems = 1000
	// timeSlice is how long a work item keeps a thread that another line needs.
	timeSlice = time.Second
)

// A Candidate is a line that has due work.
type Candidate struct {
	// Floor names the line.
	Floor workitem.Mark
	// Route is its route.
	Route *plan.Route
}

// Distributor returns the thread settings of a node in an application.
func Distributor(application *adf.Application, node string) adf.Distributor {
	if len(application.Distributors) == 0 {
		return adf.Distributor{}
	}
	named := slices.IndexFunc(application.Distributors, func(d adf.Distributor) bool { return strings.EqualFold(d.SystemName, node) })
	return application.Distributors[max(named, 0)]
}

// Client names an application's delivery threads to the governor.
func Client(application *adf.Application) string { return "delivery:" + application.Name }

// Demands says how much to claim from each line: what the node can start on
// soon and no more, so that other nodes get the rest.
func (p *Pool) Demands(from *plan.Plan, candidates []Candidate) ([]workitem.Demand, Epoch) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if from != p.plan {
		return nil, p.epoch
	}
	now := time.Now()
	gate := p.Governor.Gate()

	threads := map[string]int{}
	byLine := map[workitem.Line][]*attempt{}
	for item, a := range p.attempts {
		threads[item.Route.Class.Application.Name]++
		byLine[item.Line] = append(byLine[item.Line], a)
	}

	var wanted []workitem.Demand
	lines := map[string]int{}
	for _, c := range candidates {
		if p.paused(c.Route) || now.After(p.pulse.SendUntil) {
			continue
		}
		if d := p.demand(c, byLine[c.Floor.Line], now); d.Notifications > 0 {
			wanted = append(wanted, d)
			lines[c.Route.Class.Application.Name]++
			p.passes[c.Floor.Line] = max(p.passes[c.Floor.Line], p.pass)
		}
	}
	slices.SortFunc(wanted, func(a, b workitem.Demand) int { return cmp.Compare(p.passes[a.Floor.Line], p.passes[b.Floor.Line]) })

	var demands []workitem.Demand
	for _, d := range wanted {
		application := d.Route.Class.Application
		size := cmp.Or(Distributor(application, p.Node).ThreadPoolSize, automaticThreads)
		free := max(1, int(float64(size)*gate.Threads)) - threads[application.Name]
		if free <= 0 {
			if len(byLine[d.Floor.Line]) == 0 {
				p.preempt(application.Name, now)
			}
			continue
		}
		if wait := p.Governor.Request(Client(application)); wait > 0 {
			time.AfterFunc(wait, p.Hungry)
			continue
		}
		if gate.Dehydrate {
			d.Items = 1
		}
		d.Items = min(d.Items, max(1, free/lines[application.Name]))
		threads[application.Name] += d.Items
		lines[application.Name]--
		demands = append(demands, d)
	}
	return demands, p.epoch
}

// demand works out one line's demand from the attempts that it has running.
func (p *Pool) demand(c Candidate, running []*attempt, now time.Time) workitem.Demand {
	channel := c.Route.Channel
	d := workitem.Demand{
		Floor: c.Floor, Route: c.Route, Items: claimItems,
		Notifications: maxLookahead, Allowances: map[string]int{"": minLookahead}, ByDestination: len(channel.DestinationRates) > 0,
	}
	if len(channel.Rates)+len(c.Route.Class.Rates) > 0 && channel.Destination == "" {
		d.Notifications = 8 * minLookahead
	}
	if f := p.faults[channel.Name]; f != nil {
		if now.Before(f.probeAt) || len(running) > 0 {
			return workitem.Demand{}
		}
		d.Items = 1
	}

	for _, a := range running {
		if h := p.holds[a.place]; h != nil && p.Store.At(now).Before(h.until) && channel.Destination == "" {
			d.Allowances[a.place.name] = 0
			continue
		}
		key := a.origin.name
		if d.ByDestination {
			key = a.place.name
		} else if o := a.origin; o.lanes < o.concurrency.Limit() && !o.stuck(now) {
			// This waits for the node or for a rate, as more work would. What waits
			// for its own origin holds up no other.
			d.Notifications -= a.backlog
		}
		if _, seen := d.Allowances[key]; !seen && !d.ByDestination {
			d.Allowances[key] = a.origin.lookahead()
		}
		if key != "" {
			d.Allowances[key] -= a.backlog
		}
		if a.backlog > 0 && !a.origin.stuck(now) && (p.loadedBytes > 2*p.memoryBudget || p.Governor.Gate().Dehydrate) {
			return workitem.Demand{}
		}
	}

	if channel.Destination != "" {
		// There is one destination, whatever an older definition put in the queue.
		lookahead := minLookahead
		if o := p.origins[place{channel.Name, channel.Destination}]; o != nil {
			lookahead = o.lookahead()
		}
		for _, a := range running {
			lookahead -= a.backlog
			if a.backlog > 0 && p.loadedBytes > p.memoryBudget/2 {
				return workitem.Demand{}
			}
		}
		d.Notifications, d.Allowances = lookahead, map[string]int{"": lookahead}
	} else if len(d.Allowances) > 1 {
		// Looking for more would mean passing over much that is for full origins.
		room := 8 * minLookahead
		for _, allowance := range d.Allowances {
			room += max(allowance, 0)
		}
		d.Items = min(d.Items, room)
	}
	return d
}

// preempt asks the application's oldest work item to give up its thread, unless
// that would forgive it a run of failures.
func (p *Pool) preempt(application string, now time.Time) {
	var oldest *attempt
	for item, a := range p.attempts {
		if item.Route.Class.Application.Name != application || a.stopped != running || a.consecutive > 0 {
			continue
		}
		if now.Sub(a.began) > timeSlice && (oldest == nil || a.began.Before(oldest.began)) {
			oldest = a
		}
	}
	if oldest != nil {
		oldest.stop(yielded)
	}
}

func (p *Pool) paused(route *plan.Route) bool {
	covers := func(pattern, name string) bool { return pattern == "" || strings.EqualFold(pattern, name) }
	return slices.ContainsFunc(p.pulse.Pauses, func(pause workitem.Pause) bool {
		return covers(pause.Application, route.Class.Application.Name) && covers(pause.Class, route.Class.Name) && covers(pause.Channel, route.Channel.Name)
	})
}

// Held reports whether the route's work waits for an operator: it is paused, or
// its channel is at fault.
func (p *Pool) Held(route *plan.Route) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.paused(route) || p.faults[route.Channel.Name] != nil
}

// Busy reports whether the pool holds any work item.
func (p *Pool) Busy() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.attempts) > 0
}
