// RUN: ptoc-opt --strength-reduce --verify %s | filecheck %s

!f32 = !pto.vreg<64xf32>
!b32 = !pto.mask<b32>
!ub = !pto.ptr<f32, ub>

// The counter stays an i16, for the hardware loop.
// CHECK-LABEL: @stepped_offset(
func.func @stepped_offset() attributes {pto.kernel} {
  %c0_i16 = arith.constant 0 : i16
  %c32_i16 = arith.constant 32 : i16
  %c4_i16 = arith.constant 4 : i16
  %c4 = arith.constant 4 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    // CHECK: scf.for {{.*}} iter_args(%[[AT:.*]] = %{{.*}}) -> (index) : i16
    // CHECK-NOT: arith.{{mul|div}}
    // CHECK: pto.vlds %p[%[[AT]]]
    // CHECK: arith.addi %[[AT]]
    scf.for %i = %c0_i16 to %c32_i16 step %c4_i16 : i16 {
      %wide = arith.index_cast %i : i16 to index
      %group = arith.divui %wide, %c4 : index
      %row = arith.muli %group, %c64 : index
      %at = arith.addi %row, %c128 : index
      %x = pto.vlds %p[%at] : !ub -> !f32
      pto.vsts %x, %q[%at], %all : !f32, !ub, !b32
    }
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @neighbouring_offsets(
func.func @neighbouring_offsets(%k: index) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    // CHECK: %first = arith.muli
    // CHECK-NEXT: arith.addi %first
    // CHECK-NEXT: pto.vlds
    scf.for %i = %c0 to %k step %c2 {
      %first = arith.muli %i, %c64 : index
      %next = arith.addi %i, %c1 : index
      %second = arith.muli %next, %c64 : index
      %x = pto.vlds %p[%first] : !ub -> !f32
      pto.vsts %x, %q[%second], %all : !f32, !ub, !b32
    }
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @one_product_is_cheap_enough(
func.func @one_product_is_cheap_enough() attributes {pto.kernel} {
  %c0_i16 = arith.constant 0 : i16
  %c8_i16 = arith.constant 8 : i16
  %c1_i16 = arith.constant 1 : i16
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    // CHECK-NOT: iter_args
    scf.for %i = %c0_i16 to %c8_i16 step %c1_i16 : i16 {
      %wide = arith.index_cast %i : i16 to index
      %at = arith.muli %wide, %c64 : index
      %x = pto.vlds %p[%at] : !ub -> !f32
      pto.vsts %x, %q[%at], %all : !f32, !ub, !b32
    }
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @uneven_quotient(
func.func @uneven_quotient() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    // CHECK: arith.divui
    scf.for %i = %c0 to %c32 step %c3 {
      %group = arith.divui %i, %c4 : index
      %row = arith.muli %group, %c64 : index
      %at = arith.addi %row, %c128 : index
      %x = pto.vlds %p[%at] : !ub -> !f32
      pto.vsts %x, %q[%at], %all : !f32, !ub, !b32
    }
  }
  // CHECK: return
  return
}

// 16384 * i wraps in 16 bits, and the division sees that.
// CHECK-LABEL: @narrow_product_that_wraps(
func.func @narrow_product_that_wraps() attributes {pto.kernel} {
  %c0_i16 = arith.constant 0 : i16
  %c8_i16 = arith.constant 8 : i16
  %c1_i16 = arith.constant 1 : i16
  %c16384_i16 = arith.constant 16384 : i16
  %c256_i16 = arith.constant 256 : i16
  %c128 = arith.constant 128 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    // CHECK: arith.muli %i
    scf.for %i = %c0_i16 to %c8_i16 step %c1_i16 : i16 {
      %product = arith.muli %i, %c16384_i16 : i16
      %quotient = arith.divui %product, %c256_i16 : i16
      %wide = arith.index_cast %quotient : i16 to index
      %at = arith.addi %wide, %c128 : index
      %x = pto.vlds %p[%at] : !ub -> !f32
      pto.vsts %x, %q[%at], %all : !f32, !ub, !b32
    }
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @pointer_from_an_integer(
// CHECK: %[[BASE:.*]] = pto.castptr
// CHECK: scf.for
// CHECK-NOT: pto.{{castptr|addptr}}
// CHECK: pto.vlds %[[BASE]][
func.func @pointer_from_an_integer() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %c1 = arith.constant 1 : index
  %c256_i64 = arith.constant 256 : i64
  %c4096 = arith.constant 4096 : index
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    scf.for %i = %c0 to %c8 step %c1 {
      %wide = arith.index_cast %i : index to i64
      %address = arith.muli %wide, %c256_i64 : i64
      %row = pto.castptr %address : i64 -> !ub
      %x = pto.vlds %row[%c0] : !ub -> !f32
      pto.vsts %x, %row[%c4096], %all : !f32, !ub, !b32
    }
  }
  return
}

// Nothing shows that this address changes by whole elements.
// CHECK-LABEL: @pointer_from_a_swizzled_integer(
// CHECK: scf.for
// CHECK: pto.castptr
func.func @pointer_from_a_swizzled_integer() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %c1 = arith.constant 1 : index
  %c256_i64 = arith.constant 256 : i64
  %c512_i64 = arith.constant 512 : i64
  %c4096 = arith.constant 4096 : index
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    scf.for %i = %c0 to %c8 step %c1 {
      %wide = arith.index_cast %i : index to i64
      %bytes = arith.muli %wide, %c256_i64 : i64
      %address = arith.xori %bytes, %c512_i64 : i64
      %row = pto.castptr %address : i64 -> !ub
      %x = pto.vlds %row[%c0] : !ub -> !f32
      pto.vsts %x, %row[%c4096], %all : !f32, !ub, !b32
    }
  }
  return
}
