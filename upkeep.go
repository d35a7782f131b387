package distributor

import (
	"context"
	"time"

	"distributor/schedule"
)

const upkeepEvery = 5 * time.Second

// upkeep folds the stored counts and vacuums, until ctx ends.
func (e *Engine) upkeep(ctx context.Context) {
	for next := time.Second; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(schedule.OnIdleTick(time.Now(), next)):
		}
		next = upkeepEvery
		if err := e.store.Housekeep(ctx); err != nil && ctx.Err() == nil {
			e.trouble.report("folding counts", err)
		}
		for _, application := range e.plan.Load().Instance.Applications {
			if application.Vacuum == nil || !schedule.Open(application.Vacuum.Windows, e.store.Now()) {
				continue
			}
			next = min(next, max(application.Vacuum.RetentionAge, time.Second))
			if e.vacuum(ctx, application.Name) {
				next = 0
			}
		}
	}
}

// vacuum removes old notifications for a while, and reports whether more remain.
func (e *Engine) vacuum(ctx context.Context, application string) (more bool) {
	for end := time.Now().Add(time.Second); time.Now().Before(end); {
		removed, err := e.store.Vacuum(ctx, application)
		if err != nil && ctx.Err() == nil {
			e.trouble.report("vacuuming "+application, err)
		}
		if removed == 0 {
			return false
		}
	}
	return true
}
