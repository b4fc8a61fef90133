// Where xDSL and MLIR 19 define an op differently, the generic form is MLIR's, and reads back.
// RUN: ptoc-opt --mlir-print-op-generic %s | filecheck %s
// RUN: ptoc-opt %s > %t.custom
// RUN: ptoc-opt --mlir-print-op-generic %s | ptoc-opt -O | diff - %t.custom

func.func @llvm(%x: i32, %p: !llvm.ptr) -> (i32, i32, i32, i16, !llvm.ptr) {
  // CHECK: "llvm.add"(%x, %x) <{overflowFlags = #llvm.overflow<none>}>
  %sum = llvm.add %x, %x : i32
  // CHECK: "llvm.mul"(%x, %x) <{overflowFlags = #llvm.overflow<nsw>}>
  %product = llvm.mul %x, %x overflow<nsw> : i32
  // CHECK: "llvm.sub"(%x, %x) <{overflowFlags = #llvm.overflow<nuw>}>
  %as_xdsl_writes_it = "llvm.sub"(%x, %x) <{overflowFlags = 2 : i32}> : (i32, i32) -> i32
  // CHECK: "llvm.trunc"(%x) : (i32) -> i16
  %short = llvm.trunc %x : i32 to i16
  // CHECK: "llvm.getelementptr"(%p) <{elem_type = f32, inbounds, rawConstantIndices = array<i32: 1>}>
  %next = llvm.getelementptr inbounds %p[1] : (!llvm.ptr) -> !llvm.ptr, f32
  return %sum, %product, %as_xdsl_writes_it, %short, %next : i32, i32, i32, i16, !llvm.ptr
}

func.func @comparisons(%f: vector<2xf32>, %i: vector<2xi32>) -> vector<2xi1> {
  // CHECK: "arith.cmpf"(%f, %f) {{.*}} -> vector<2xi1>
  %less = arith.cmpf olt, %f, %f : vector<2xf32>
  // CHECK: "arith.cmpi"(%i, %i) {{.*}} -> vector<2xi1>
  %as_xdsl_writes_it = "arith.cmpi"(%i, %i) <{predicate = 0 : i64}> : (vector<2xi32>, vector<2xi32>) -> i1
  %both = arith.andi %less, %as_xdsl_writes_it : vector<2xi1>
  return %both : vector<2xi1>
}
