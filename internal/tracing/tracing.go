// Package tracing makes OpenTelemetry spans, and passes them on as a traceparent header. A nil *Tracer is off, and costs nothing.
package tracing

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sirupsen/logrus"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// Header carries a span between processes, as W3C Trace Context defines it.
const Header = "traceparent"

const (
	scope = "post-publication-combiner"
	// flushTimeout fits into the time that a stop may take.
	flushTimeout = 2 * time.Second
)

// Tracer starts spans.
type Tracer struct{ provider *sdk.TracerProvider }

// tracesEndpoint is the whole address for spans. It comes before the base address of all signals.
const tracesEndpoint = "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"

// New sends spans to an OTLP collector over HTTP. endpoint is the collector's base address, and the SDK reads the standard's
// other variables. The Tracer is nil where there is no address, or where those variables switch tracing off.
func New(ctx context.Context, endpoint, version string, log logrus.FieldLogger) (*Tracer, error) {
	own := variable(tracesEndpoint)
	if endpoint+own == "" || isSwitchedOff(log) {
		return nil, nil
	}
	var options []otlptracehttp.Option
	if own == "" {
		options = append(options, otlptracehttp.WithEndpointURL(strings.TrimRight(endpoint, "/")+"/v1/traces"))
	} else if !isWebAddress(own) { // The SDK would fall back on its default address.
		return nil, errors.New(tracesEndpoint + " is not an http or https URL")
	}
	if cmp.Or(variable("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"), variable("OTEL_EXPORTER_OTLP_PROTOCOL")) == "grpc" {
		log.Warn("Spans are sent over HTTP, since the OTLP protocol grpc is not supported")
	}
	exporter, err := otlptracehttp.New(ctx, options...)
	if err != nil {
		return nil, err
	}
	defaults := resource.WithAttributes(attribute.String("service.name", scope), attribute.String("service.version", version))
	service, err := resource.New(ctx, defaults, resource.WithFromEnv())
	if err != nil {
		return nil, err
	}
	return &Tracer{sdk.NewTracerProvider(sdk.WithBatcher(loggingExporter{exporter, log}), sdk.WithResource(service))}, nil
}

// variable returns an environment variable in lower case, since OpenTelemetry's switches may be written in any case.
func variable(name string) string { return strings.ToLower(strings.TrimSpace(os.Getenv(name))) }

func isWebAddress(text string) bool {
	address, err := url.Parse(text)
	return err == nil && address.Host != "" && (address.Scheme == "http" || address.Scheme == "https")
}

// isSwitchedOff reads the two variables that the SDK for Go leaves to its caller.
// As the standard says, a value that is not known is ignored.
func isSwitchedOff(log logrus.FieldLogger) bool {
	disabled, exporters := variable("OTEL_SDK_DISABLED"), variable("OTEL_TRACES_EXPORTER")
	if !slices.Contains([]string{"", "true", "false"}, disabled) {
		log.Warnf("OTEL_SDK_DISABLED is ignored, since %.40q is neither true nor false", disabled)
	}
	if !slices.Contains([]string{"", "otlp", "none"}, exporters) {
		log.Warnf("OTEL_TRACES_EXPORTER is ignored, since %.40q is neither otlp nor none", exporters)
	}
	return disabled == "true" || exporters == "none"
}

// loggingExporter keeps a failure from the library's own handler, which writes lines that are not JSON.
type loggingExporter struct {
	sdk.SpanExporter
	log logrus.FieldLogger
}

func (e loggingExporter) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	if err := e.SpanExporter.ExportSpans(ctx, spans); err != nil {
		e.log.WithError(err).Warnf("%d spans were not exported", len(spans))
	}
	return nil
}

// Close sends the spans that are left.
func (t *Tracer) Close() error {
	if t == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	return t.provider.Shutdown(ctx)
}

// Span is a stretch of work. The zero Span does nothing.
type Span struct{ span trace.Span }

// Subject is what a span is about.
type Subject struct {
	// Parent is a traceparent, or "" to begin a trace.
	Parent, UUID, TransactionID string
}

// Start begins a span whose parent is in another task or process.
func (t *Tracer) Start(name string, about Subject) Span {
	if t == nil {
		return Span{}
	}
	carrier := propagation.MapCarrier{Header: strings.ToLower(strings.TrimSpace(about.Parent))}
	ctx := propagation.TraceContext{}.Extract(context.Background(), carrier)
	_, span := t.provider.Tracer(scope).Start(ctx, name, trace.WithSpanKind(trace.SpanKindConsumer),
		trace.WithAttributes(attribute.String("document.uuid", about.UUID), attribute.String("transaction.id", about.TransactionID)))
	return Span{span}
}

// Call begins the span of a request to another service, where ctx is within a span.
func Call(ctx context.Context, service string) Span {
	parent := trace.SpanFromContext(ctx)
	if !parent.SpanContext().IsValid() {
		return Span{}
	}
	_, span := parent.TracerProvider().Tracer(scope).Start(ctx, service, trace.WithSpanKind(trace.SpanKindClient))
	return Span{span}
}

// Around returns a context within the span.
func (s Span) Around(ctx context.Context) context.Context {
	if s.span == nil {
		return ctx
	}
	return trace.ContextWithSpan(ctx, s.span)
}

// Traceparent returns the header value that makes this span the parent of another, or "" where tracing is off.
func (s Span) Traceparent() string {
	if s.span == nil {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(s.Around(context.Background()), carrier)
	return carrier[Header]
}

// Set adds an attribute, unless it is "".
func (s Span) Set(name, value string) {
	if s.span != nil && value != "" {
		s.span.SetAttributes(attribute.String(name, strings.ToValidUTF8(value, "\uFFFD")))
	}
}

// End finishes the span, as failed unless err is nil.
func (s Span) End(err error) {
	if s.span == nil {
		return
	}
	if err != nil {
		s.span.SetStatus(codes.Error, strings.ToValidUTF8(err.Error(), "\uFFFD"))
	}
	s.span.End()
}
