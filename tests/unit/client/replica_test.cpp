#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <memory>
#include <set>
#include <string>

#include "client/library/client.h"
#include "pcqa/v1/service.grpc.pb.h"

namespace pcqa::client {
namespace {

// Answers Describe with its address as the instance.
class FakeReplica final : public v1::QualityService::Service {
 public:
  FakeReplica() {
    server_ = grpc::ServerBuilder()
                  .AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port_)
                  .RegisterService(this)
                  .BuildAndStart();
  }

  std::string get_address() const { return "127.0.0.1:" + std::to_string(port_); }

  grpc::Status Describe(grpc::ServerContext* /*context*/, const v1::DescribeRequest* /*request*/,
                        v1::DescribeResponse* response) override {
    response->set_instance(get_address());
    return grpc::Status::OK;
  }

 private:
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

TEST(ReplicaTest, FirstReplicaDoesNotDependOnTheSeedOfRand) {
  FakeReplica first;
  FakeReplica second;
  ConnectionOptions options;
  options.address = "ipv4:" + first.get_address() + "," + second.get_address();
  std::set<std::string> instances;
  for (int attempt = 0; attempt < 64 && instances.size() < 2; ++attempt) {
    std::srand(1);  // The state of a program that never calls it.
    instances.insert(Client(options).describe().instance());
  }
  EXPECT_EQ(instances.size(), 2);
}

}  // namespace
}  // namespace pcqa::client
