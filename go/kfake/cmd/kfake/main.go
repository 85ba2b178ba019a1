// Command kfake serves a kfake cluster of one broker on 127.0.0.1 until it is ended. Point
// kafka-cluster-mirrors at it, as at any destination.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	stock "github.com/twmb/franz-go/pkg/kfake"

	"kmirror"
	"kmirror/kfake"
)

func main() {
	port := flag.Int("port", 9092, "the port to listen on")
	id := flag.String("cluster-id", "kfake", "the cluster's id")
	plain := flag.Bool("stock", false, "run kfake as it is released, which can only be a source")
	topic := flag.String("topic", "", "a topic of one partition to begin with")
	flag.Parse()

	start := startDestination
	if *plain {
		start = startStock
	}
	ended, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	started, err := start(*port, *id)
	if err == nil && *topic != "" {
		err = started.CreateTopic(*topic, 1, nil)
	}
	if err != nil {
		log.Fatal(err)
	}
	defer started.Close()
	fmt.Println("ready on", started.ListenAddrs()[0])
	<-ended.Done()
}

type cluster interface {
	CreateTopic(name string, partitions int32, configs map[string]string) error
	ListenAddrs() []string
	Close()
}

func startStock(port int, id string) (cluster, error) {
	return stock.NewCluster(stock.Ports(port), stock.ClusterID(id))
}

func startDestination(port int, id string) (cluster, error) {
	c, err := kfake.NewCluster(kfake.Ports(port), kfake.ClusterID(id))
	if err != nil {
		return nil, err
	}
	settings := map[string]string{"mirror.metadata.refresh.interval.ms": "1000"}
	host, err := c.EnableMirroring(kmirror.Host{Settings: settings})
	if err == nil {
		_, err = host.Start(kmirror.Start)
	}
	return c, err
}
