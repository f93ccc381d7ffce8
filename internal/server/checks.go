package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

func (s *Server) checks() []Check {
	const delayed = "Published content does not reach search, apps and pages until this is mended. No event is lost."
	checks := []Check{{
		ID: "kafka", Name: "Kafka and its topics", Severity: 1, BusinessImpact: delayed,
		TechnicalSummary: "The leader of every partition of the six topics must answer, and take what is written.",
		run: func(ctx context.Context) error {
			return errors.Join(s.Cluster.Check(ctx, s.Config.Kafka.Topics()...), s.Processor.CheckWrites())
		},
	}, {
		ID: "lag", Name: "Consumer lag", Severity: 3, BusinessImpact: "Published content reaches search, apps and pages late.",
		TechnicalSummary: "The events that wait in intake and in the work topic must be within KAFKA_LAG_TOLERANCE for each partition.",
		run:              s.checkLag,
	}, {
		ID: "document-store", Name: "Document store", Severity: 2, BusinessImpact: delayed,
		TechnicalSummary: "The document store's /__gtg must answer 200, and neither it nor the collections service may be failing every request.",
		run: func(ctx context.Context) error {
			return errors.Join(s.Upstream.Store.Check(ctx), s.Upstream.Collections.Outage(ctx))
		},
	}, {
		ID: "internal-content", Name: "Internal content", Severity: 2, BusinessImpact: delayed,
		TechnicalSummary: "internal-content-api's /__gtg must answer 200.", run: s.Upstream.Internal.Check,
	}, {
		ID: "database", Name: "Database", Severity: 1, BusinessImpact: delayed,
		TechnicalSummary: "The database must answer, and take what is written.", run: s.DB.Check,
	}}
	if s.Upstream.Policy != nil {
		checks = append(checks, Check{
			ID: "policy-agent", Name: "Policy agent", Severity: 2, BusinessImpact: delayed,
			TechnicalSummary: "The policy agent must answer, and both rules must give a result.", run: s.Upstream.Policy.Check,
		})
	}
	return checks
}

// checkLag counts the work topic as if its records were still in intake's partitions, since intake moves a backlog there at once.
func (s *Server) checkLag(ctx context.Context) error {
	kafka := &s.Config.Kafka
	var intake []int64
	for _, topic := range []string{kafka.ContentTopic, kafka.MetadataTopic} {
		lags, err := s.Cluster.Lag(ctx, kafka.Group, topic)
		if err != nil {
			return err
		}
		intake = append(intake, lags...)
	}
	work, err := s.Cluster.Lag(ctx, kafka.WorkTopic(), kafka.WorkTopic())
	if err != nil {
		return err
	}
	if worst := slices.Max(intake) + max(slices.Max(work), sum(work)/int64(len(intake))); worst > int64(kafka.LagTolerance) {
		return fmt.Errorf("%d events wait in intake and %d in the work topic: %d for a partition, and the tolerance is %d", sum(intake), sum(work), worst, kafka.LagTolerance)
	}
	return nil
}

func sum(counts []int64) (total int64) {
	for _, count := range counts {
		total += count
	}
	return total
}
