// Resources of the program's that graphs keep alive.
#include <climits>

#include "device/substitutes/graphs/graph.hpp"
#include "device/substitutes/streams/streams.hpp"

namespace adjudge::substitutes {
namespace {

struct UserObject : Object {
  References programs;
  std::weak_ptr<UserResource> resource;
};

UserObject& user_object_of(CUuserObject handle) {
  return object<UserObject>(handle, CUDA_ERROR_INVALID_VALUE);
}

void retain(References& references, const UserObject& object, unsigned count) {
  require(count > 0 && count <= INT_MAX);
  references = {object.resource.lock(), references.count + count};
}

void let_go(References& references, unsigned count) {
  require(count > 0 && count <= references.count);
  references.count -= count;
  if (references.count == 0) references.resource.reset();
}

}  // namespace

struct UserResource {
  ~UserResource() {
    const TaskRef task = make_task({});
    task->action = [site = owner->made_at, function = destructor, argument = data](
                       const TaskRef& self) { call_back(self, site, [=] { function(argument); }); };
    release(task);
    destroy(*owner);
  }

  std::shared_ptr<Object> owner;
  CUhostFn destructor = nullptr;
  void* data = nullptr;
};

}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

CUresult cuUserObjectCreate(CUuserObject* handle, void* data, CUhostFn destructor, unsigned count,
                            unsigned flags) {
  return driver_call(__func__, Needs::device, [&] {
    require(handle && destructor && count > 0 && flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    auto& made = create<UserObject>();
    made.context = nullptr;
    made.programs = {std::make_shared<UserResource>(share(made), destructor, data), count};
    made.resource = made.programs.resource;
    *handle = made.handle<CUuserObject>();
  });
}

CUresult cuUserObjectRetain(CUuserObject handle, unsigned count) {
  return driver_call(__func__, Needs::device, [&] {
    UserObject& object = user_object_of(handle);
    retain(object.programs, object, count);
  });
}

CUresult cuUserObjectRelease(CUuserObject handle, unsigned count) {
  return driver_call(__func__, Needs::device, [&] {
    let_go(share(user_object_of(handle))->programs, count);
    run_tasks();
  });
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject handle, unsigned count,
                                 unsigned flags) {
  return driver_call(__func__, Needs::device, [&] {
    UserObject& object = user_object_of(handle);
    require(flags == 0 || (flags == CU_GRAPH_USER_OBJECT_MOVE && count <= object.programs.count));
    retain(graph_of(graph).user_objects[handle], object, count);
    if (flags == CU_GRAPH_USER_OBJECT_MOVE) let_go(object.programs, count);
  });
}

CUresult cuGraphReleaseUserObject(CUgraph graph, CUuserObject handle, unsigned count) {
  return driver_call(__func__, Needs::device, [&] {
    auto& held = graph_of(graph).user_objects;
    let_go(held[handle], count);
    if (held[handle].count == 0) held.erase(handle);
    run_tasks();
  });
}
