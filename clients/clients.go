package clients

import (
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/sirupsen/logrus"
)

const (
	idleTimeout = 30 * time.Second
	// longestDial bounds connecting, which is the one step of a request that a stop cannot cut short.
	longestDial    = 5 * time.Second
	maxHeaderBytes = 64 << 10
	// spareConnections are for the canary requests, which tell an outage from one failing document.
	spareConnections = 8
)

// Pool makes clients that share their connections, limits and metrics.
type Pool struct {
	client         *http.Client
	wires          []*wire
	timeout        time.Duration
	maxConcurrency int
	metrics        promauto.Factory
	latency        *prometheus.HistogramVec
	errors         *prometheus.CounterVec
	log            logrus.FieldLogger
}

// NewPool takes the time-out of one request, and the most requests that may be in flight to each service.
func NewPool(timeout time.Duration, maxConcurrency int, registry prometheus.Registerer, log logrus.FieldLogger) *Pool {
	metrics := promauto.With(registry)
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: timeout}).DialContext, TLSHandshakeTimeout: timeout,
		// Several services may be behind one host.
		MaxIdleConnsPerHost: 4 * maxConcurrency, IdleConnTimeout: idleTimeout, DisableCompression: true,
		MaxResponseHeaderBytes: maxHeaderBytes,
	}
	return &Pool{
		client: &http.Client{Transport: transport, CheckRedirect: checkRedirect}, timeout: timeout, maxConcurrency: maxConcurrency,
		metrics: metrics, log: log,
		latency: metrics.NewHistogramVec(prometheus.HistogramOpts{
			Name: "combiner_upstream_request_seconds", Help: "How long requests to an upstream service take.",
		}, []string{"service"}),
		errors: metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "combiner_upstream_errors_total", Help: "Requests to an upstream service that failed.",
		}, []string{"service"}),
	}
}

// Close drops idle connections.
func (p *Pool) Close() {
	p.client.CloseIdleConnections()
	for _, w := range p.wires {
		w.client.CloseIdleConnections()
	}
}

func (p *Pool) service(name, url string, canary request) *service {
	s := &service{
		name: name, url: url, client: p.client, wire: newWire(url, p.maxConcurrency+spareConnections), timeout: p.timeout,
		limiter: newLimiter(p.maxConcurrency), canary: canary, probing: make(chan struct{}, 1),
		latency: p.latency.WithLabelValues(name), errors: p.errors.WithLabelValues(name), log: p.log,
	}
	if s.wire != nil {
		p.wires = append(p.wires, s.wire)
	}
	labels := prometheus.Labels{"service": name}
	p.metrics.NewGaugeFunc(prometheus.GaugeOpts{Name: "combiner_upstream_limit",
		Help: "Requests that may be in flight to an upstream service now.", ConstLabels: labels},
		func() float64 { limit, _ := s.limiter.current(); return float64(limit) })
	p.metrics.NewGaugeFunc(prometheus.GaugeOpts{Name: "combiner_upstream_in_flight", Help: "Requests in flight to an upstream service.",
		ConstLabels: labels},
		func() float64 { _, inFlight := s.limiter.current(); return float64(inFlight) })
	return s
}
