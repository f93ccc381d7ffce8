package app

import (
	"context"
	"errors"

	"post-publication-combiner/app/health"
)

const delayed = "Published content does not reach search, apps and pages until this is mended. No event is lost."

// checks returns the checks that /__health reports.
func (r *replica) checks() []health.Check {
	checks := []health.Check{{
		ID: "kafka", Name: "Kafka and its topics", BusinessImpact: delayed,
		TechnicalSummary: "The leader of every partition of the six topics must answer, and take what is written.",
		Run: func(ctx context.Context) error {
			return errors.Join(r.cluster.Check(ctx, r.config.Kafka.Topics()...), r.ops.Intake.CheckWrites(), r.combined.Check(),
				r.forced.Check(), r.checkAnnouncements())
		},
	}, {
		ID: "database", Name: "Database", BusinessImpact: delayed,
		TechnicalSummary: "The database must answer, and take what is written.",
		Run:              r.db.Check,
	}}
	checks = append(checks, r.upstreamChecks()...)
	if r.policy != nil {
		checks = append(checks, health.Check{
			ID: "policy-agent", Name: "Policy agent", BusinessImpact: delayed,
			TechnicalSummary: "The policy agent must answer, and both rules must give a result.",
			Run:              r.policy.Check,
		})
	}
	checks = append(checks, r.ops.Checks()...)
	checks = append(checks, health.Check{
		ID: "takedowns", Name: "Takedowns' topic",
		BusinessImpact:   "A takedown would be undone if the database were lost, or restored from an earlier backup.",
		TechnicalSummary: "The compacted topic of takedowns must exist, or the service must be allowed to create it.",
		Run:              r.ops.Recovery.Takedowns.Check, Advisory: true,
	})
	if r.outputs.HasCDN() {
		checks = append(checks, health.Check{
			ID: "cdn", Name: "CDN", BusinessImpact: "Readers may be served pages that have changed or been removed.",
			TechnicalSummary: "The purge API must answer 200. Any other answer, a 404 too, means that nothing was purged.",
			Run:              r.outputs.CheckCDN, Advisory: true,
		})
	}
	if r.outputs.HasReceivers() {
		checks = append(checks, health.Check{
			ID: "webhooks", Name: "Webhooks' receivers", BusinessImpact: "A receiver shows documents that have changed or been removed.",
			TechnicalSummary: "Each address of WEBHOOK_URLS must answer every request with a status from 200 to 299.",
			Run:              r.outputs.CheckReceivers, Advisory: true,
		})
	}
	return checks
}

func (r *replica) upstreamChecks() []health.Check {
	if r.upstream == nil {
		return nil
	}
	return []health.Check{{
		ID: "document-store", Name: "Document store", BusinessImpact: delayed,
		TechnicalSummary: "The document store's /__gtg must answer 200, and it may not be failing every document.",
		Run:              r.upstream.Store.Check,
	}, {
		ID: "collections", Name: "Collections service", BusinessImpact: delayed,
		TechnicalSummary: "The collections service may not be failing every document. " +
			"It is asked only about documents that the store lacks.",
		Run: r.upstream.Collections.Outage,
	}, {
		ID: "internal-content", Name: "Internal content", BusinessImpact: delayed,
		TechnicalSummary: "internal-content-api's /__gtg must answer 200, and it may not be failing every document.",
		Run:              r.upstream.InternalContent.Check,
	}}
}

// checkAnnouncements fails while Kafka does not take the built-in store's events. It passes where that store is off.
func (r *replica) checkAnnouncements() error {
	if r.content == nil {
		return nil
	}
	return r.content.CheckWrites()
}
