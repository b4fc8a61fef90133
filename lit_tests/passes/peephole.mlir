// RUN: ptoc-opt --peephole --verify %s | filecheck %s

!f32 = !pto.vreg<64xf32>
!i32 = !pto.vreg<64xi32>
!si32 = !pto.vreg<64xsi32>
!bf16 = !pto.vreg<128xbf16>
!b32 = !pto.mask<b32>
!b16 = !pto.mask<b16>
!b8 = !pto.mask<b8>
!ub = !pto.ptr<f32, ub>
!ub_i32 = !pto.ptr<i32, ub>
!ub_bf16 = !pto.ptr<bf16, ub>

// A broadcast and a multiplication are the scalar form, under any mask.
// CHECK-LABEL: @scalar_form(
func.func @scalar_form(%n: i32, %s: f32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %tail, %left = pto.plt_b32 %n : i32 -> !b32, i32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    // CHECK-NOT: pto.vdup
    // CHECK: pto.vmuls %x, %s, %tail
    %b = pto.vdup %s, %all : f32, !b32 -> !f32
    %y = pto.vmul %b, %x, %tail : !f32, !f32, !b32 -> !f32
    pto.vsts %y, %q[%c0], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// The lanes that the broadcast zeroes are ones that the sum zeroes too.
// CHECK-LABEL: @broadcast_under_the_same_mask(
func.func @broadcast_under_the_same_mask(%n: i32, %s: f32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %tail, %left = pto.plt_b32 %n : i32 -> !b32, i32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    // CHECK: pto.vadds %x, %s, %tail
    %b = pto.vdup %s, %tail : f32, !b32 -> !f32
    %y = pto.vadd %x, %b, %tail : !f32, !f32, !b32 -> !f32
    pto.vsts %y, %q[%c0], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// Here the zeros of the broadcast are seen.
// CHECK-LABEL: @broadcast_under_another_mask(
func.func @broadcast_under_another_mask(%n: i32, %s: f32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %tail, %left = pto.plt_b32 %n : i32 -> !b32, i32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    // CHECK: pto.vmul %x, %b, %all
    %b = pto.vdup %s, %tail : f32, !b32 -> !f32
    %y = pto.vmul %x, %b, %all : !f32, !f32, !b32 -> !f32
    pto.vsts %y, %q[%c0], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// bf16 `vmuls` does not compile.
// CHECK-LABEL: @no_bf16_vmuls(
func.func @no_bf16_vmuls(%s: bf16) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_bf16
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub_bf16
  pto.vecscope {
    %all = pto.pset_b16 "PAT_ALL" : !b16
    %x = pto.vlds %p[%c0] : !ub_bf16 -> !bf16
    // CHECK: pto.vmul %x, %b, %all
    %b = pto.vdup %s, %all : bf16, !b16 -> !bf16
    %y = pto.vmul %x, %b, %all : !bf16, !bf16, !b16 -> !bf16
    pto.vsts %y, %q[%c0], %all : !bf16, !ub_bf16, !b16
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @exp_of_a_difference(
func.func @exp_of_a_difference(%n: i32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  %at_t = arith.constant 65536 : i64
  %t = pto.castptr %at_t : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %tail, %left = pto.plt_b32 %n : i32 -> !b32, i32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    %max = pto.vlds %t[%c0] {dist = "BRC_B32"} : !ub -> !f32
    // CHECK-NOT: pto.vsub
    // CHECK: pto.vexpdif %x, %max, %tail
    %d = pto.vsub %x, %max, %tail : !f32, !f32, !b32 -> !f32
    %e = pto.vexp %d, %tail : !f32, !b32 -> !f32
    pto.vsts %e, %q[%c0], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// With a second user the subtraction stays, and the fused op would only be slower.
// CHECK-LABEL: @difference_with_a_second_user(
func.func @difference_with_a_second_user() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  %at_t = arith.constant 65536 : i64
  %t = pto.castptr %at_t : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    %max = pto.vlds %t[%c0] : !ub -> !f32
    // CHECK: pto.vexp %d
    %d = pto.vsub %x, %max, %all : !f32, !f32, !b32 -> !f32
    %e = pto.vexp %d, %all : !f32, !b32 -> !f32
    pto.vsts %e, %q[%c0], %all : !f32, !ub, !b32
    pto.vsts %d, %q[%c64], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// Only -0.0 is neutral.
// CHECK-LABEL: @adding_zeros(
func.func @adding_zeros() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %minus_zero = arith.constant -0.0 : f32
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    // CHECK: %plus = pto.vadds %x, %zero
    // CHECK-NEXT: pto.vsts %plus
    // CHECK-NEXT: pto.vsts %x
    %plus = pto.vadds %x, %zero, %all : !f32, f32, !b32 -> !f32
    %minus = pto.vadds %x, %minus_zero, %all : !f32, f32, !b32 -> !f32
    pto.vsts %plus, %q[%c0], %all : !f32, !ub, !b32
    pto.vsts %minus, %q[%c64], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// A masked product by one is idle only if nothing looks at the lanes that it zeroes.
// CHECK-LABEL: @inactive_lanes(
func.func @inactive_lanes(%n: i32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f32
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %tail, %left = pto.plt_b32 %n : i32 -> !b32, i32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    // CHECK: %seen = pto.vmuls
    // CHECK-NEXT: pto.vsts %x, %q[%c0], %tail
    %unseen = pto.vmuls %x, %one, %tail : !f32, f32, !b32 -> !f32
    %seen = pto.vmuls %x, %one, %tail : !f32, f32, !b32 -> !f32
    pto.vsts %unseen, %q[%c0], %tail : !f32, !ub, !b32
    pto.vsts %seen, %q[%c64], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @no_reciprocal_is_exact(
func.func @no_reciprocal_is_exact() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %two = arith.constant 2.0 : f32
  %three = arith.constant 3.0 : f32
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    // A division flushes subnormal numbers to zero, and a product does not.
    // CHECK: pto.vdiv %x, %twos
    // CHECK: pto.vdiv %x, %threes
    %twos = pto.vdup %two, %all : f32, !b32 -> !f32
    %threes = pto.vdup %three, %all : f32, !b32 -> !f32
    %y = pto.vdiv %x, %twos, %all : !f32, !f32, !b32 -> !f32
    %z = pto.vdiv %x, %threes, %all : !f32, !f32, !b32 -> !f32
    pto.vsts %y, %q[%c0], %all : !f32, !ub, !b32
    pto.vsts %z, %q[%c64], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @no_fused_multiply_add(
func.func @no_fused_multiply_add() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    %y = pto.vlds %p[%c64] : !ub -> !f32
    // CHECK: pto.vmul
    // CHECK-NEXT: pto.vadd
    %m = pto.vmul %x, %y, %all : !f32, !f32, !b32 -> !f32
    %z = pto.vadd %m, %x, %all : !f32, !f32, !b32 -> !f32
    pto.vsts %z, %q[%c0], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// 254 - (x >> 23), shifted back, is worked out where the field lies.
// CHECK-LABEL: @exponent_field(
func.func @exponent_field() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c23_i32 = arith.constant 23 : i32
  %c254_i32 = arith.constant 254 : i32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub_i32
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub_i32
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub_i32 -> !i32
    // CHECK-NOT: pto.vsh
    // CHECK: pto.vand %x
    // CHECK-NOT: pto.vsh
    // CHECK: pto.vsub
    // CHECK-NEXT: pto.vsts
    %counts = pto.vdup %c23_i32, %all : i32, !b32 -> !i32
    %signed = pto.vbitcast %counts : !i32 -> !si32
    %bias = pto.vdup %c254_i32, %all : i32, !b32 -> !i32
    %field = pto.vshr %x, %signed, %all : !i32, !si32, !b32 -> !i32
    %inverse = pto.vsub %bias, %field, %all : !i32, !i32, !b32 -> !i32
    %y = pto.vshl %inverse, %signed, %all : !i32, !si32, !b32 -> !i32
    pto.vsts %y, %q[%c0], %all : !i32, !ub_i32, !b32
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @zero_added_twice(
func.func @zero_added_twice(%n: i32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %tail, %left = pto.plt_b32 %n : i32 -> !b32, i32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    // CHECK: pto.vadds %x
    // CHECK-NEXT: pto.vsts
    %once = pto.vadds %x, %zero, %tail : !f32, f32, !b32 -> !f32
    %twice = pto.vadds %once, %zero, %tail : !f32, f32, !b32 -> !f32
    pto.vsts %twice, %q[%c0], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// This pair works around a fault of the toolchain.
// CHECK-LABEL: @indices_plus_zero(
func.func @indices_plus_zero() attributes {pto.kernel} {
  %c0_i32 = arith.constant 0 : i32
  %c0 = arith.constant 0 : index
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub_i32
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    // CHECK: pto.vadds
    %lanes = pto.vci %c0_i32 : i32 -> !i32
    %same = pto.vadds %lanes, %c0_i32, %all : !i32, i32, !b32 -> !i32
    pto.vsts %same, %q[%c0], %all : !i32, !ub_i32, !b32
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @mask_logic(
func.func @mask_logic(%n: i32, %s: f32) attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %tail, %left = pto.plt_b32 %n : i32 -> !b32, i32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    // CHECK: %[[BOTH:.*]] = pto.vcmps %x, %s, %tail, "lt"
    // CHECK-NEXT: pto.vsts %x, %q[%c0], %[[BOTH]]
    %below = pto.vcmps %x, %s, %all, "lt" : !f32, f32, !b32 -> !b32
    %both = pto.pand %below, %tail, %all : !b32, !b32, !b32 -> !b32
    pto.vsts %x, %q[%c0], %both : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// This `pand` clears the bits between the lanes, which the cast back to b8 shows.
// CHECK-LABEL: @bits_between_lanes(
func.func @bits_between_lanes() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %x = pto.vlds %p[%c0] : !ub -> !f32
    %bytes = pto.pset_b8 "PAT_VL64" : !b8
    %wide = pto.pbitcast %bytes : !b8 -> !b32
    // CHECK: pto.pand %wide, %wide
    %lanes = pto.pand %wide, %wide, %all : !b32, !b32, !b32 -> !b32
    %narrow = pto.pbitcast %lanes : !b32 -> !b8
    pto.psts %narrow, %q[%c0], "NORM" : !b8, !ub, index
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @a_chain_becomes_a_tree(
func.func @a_chain_becomes_a_tree() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %c192 = arith.constant 192 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %a = pto.vlds %p[%c0] : !ub -> !f32
    %b = pto.vlds %p[%c64] : !ub -> !f32
    %c = pto.vlds %p[%c128] : !ub -> !f32
    %d = pto.vlds %p[%c192] : !ub -> !f32
    // CHECK: %[[AB:.*]] = pto.vmax %{{[ab]}}, %{{[ab]}}
    // CHECK: %[[CD:.*]] = pto.vmax %{{[cd]}}, %{{[cd]}}
    // CHECK: pto.vmax %[[AB]], %[[CD]]
    %ab = pto.vmax %a, %b, %all : !f32, !f32, !b32 -> !f32
    %abc = pto.vmax %ab, %c, %all : !f32, !f32, !b32 -> !f32
    %abcd = pto.vmax %abc, %d, %all : !f32, !f32, !b32 -> !f32
    pto.vsts %abcd, %q[%c0], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @a_float_sum_keeps_its_order(
func.func @a_float_sum_keeps_its_order() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %c192 = arith.constant 192 : index
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %a = pto.vlds %p[%c0] : !ub -> !f32
    %b = pto.vlds %p[%c64] : !ub -> !f32
    %c = pto.vlds %p[%c128] : !ub -> !f32
    %d = pto.vlds %p[%c192] : !ub -> !f32
    // CHECK: pto.vadd %abc, %d
    %ab = pto.vadd %a, %b, %all : !f32, !f32, !b32 -> !f32
    %abc = pto.vadd %ab, %c, %all : !f32, !f32, !b32 -> !f32
    %abcd = pto.vadd %abc, %d, %all : !f32, !f32, !b32 -> !f32
    pto.vsts %abcd, %q[%c0], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// Without the product, `ptoas` would make one reduction of the two, which rounds differently.
// CHECK-LABEL: @no_sum_of_two_reductions(
func.func @no_sum_of_two_reductions() attributes {pto.kernel} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %one = arith.constant 1.0 : f32
  %at_p = arith.constant 0 : i64
  %p = pto.castptr %at_p : i64 -> !ub
  %at_q = arith.constant 32768 : i64
  %q = pto.castptr %at_q : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    %a = pto.vlds %p[%c0] : !ub -> !f32
    %b = pto.vlds %p[%c64] : !ub -> !f32
    %first = pto.vcadd %a, %all : !f32, !b32 -> !f32
    %second = pto.vcadd %b, %all : !f32, !b32 -> !f32
    // CHECK: pto.vmuls %second
    %same = pto.vmuls %second, %one, %all : !f32, f32, !b32 -> !f32
    %sum = pto.vadd %first, %same, %all : !f32, !f32, !b32 -> !f32
    pto.vsts %sum, %q[%c0], %all : !f32, !ub, !b32
  }
  // CHECK: return
  return
}

// CHECK-LABEL: @magnitudes_by_vand(
// CHECK-NOT: pto.vabs
// CHECK-COUNT-4: pto.vand
func.func @magnitudes_by_vand() attributes {pto.kernel} {
  %c0_i64 = arith.constant 0 : i64
  %c65536_i64 = arith.constant 65536 : i64
  %c0 = arith.constant 0 : index
  %c8192 = arith.constant 8192 : index
  %c256 = arith.constant 256 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %c192 = arith.constant 192 : index
  %p = pto.castptr %c0_i64 : i64 -> !ub
  %q = pto.castptr %c65536_i64 : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    scf.for %i = %c0 to %c8192 step %c256 {
      %at0 = arith.addi %i, %c0 : index
      %x0 = pto.vlds %p[%at0] : !ub -> !f32
      %a0 = pto.vabs %x0, %all : !f32, !b32 -> !f32
      %at1 = arith.addi %i, %c64 : index
      %x1 = pto.vlds %p[%at1] : !ub -> !f32
      %a1 = pto.vabs %x1, %all : !f32, !b32 -> !f32
      %at2 = arith.addi %i, %c128 : index
      %x2 = pto.vlds %p[%at2] : !ub -> !f32
      %a2 = pto.vabs %x2, %all : !f32, !b32 -> !f32
      %at3 = arith.addi %i, %c192 : index
      %x3 = pto.vlds %p[%at3] : !ub -> !f32
      %a3 = pto.vabs %x3, %all : !f32, !b32 -> !f32
      %left = pto.vmax %a0, %a1, %all : !f32, !f32, !b32 -> !f32
      %right = pto.vmax %a2, %a3, %all : !f32, !f32, !b32 -> !f32
      %peak = pto.vmax %left, %right, %all : !f32, !f32, !b32 -> !f32
      pto.vsts %peak, %q[%i], %all : !f32, !ub, !b32
    }
  }
  return
}

// A timed rule is undone where it gains nothing.
// CHECK-LABEL: @magnitude_behind_a_division(
// CHECK: pto.vabs
func.func @magnitude_behind_a_division() attributes {pto.kernel} {
  %c0_i64 = arith.constant 0 : i64
  %c65536_i64 = arith.constant 65536 : i64
  %c0 = arith.constant 0 : index
  %c8192 = arith.constant 8192 : index
  %c64 = arith.constant 64 : index
  %p = pto.castptr %c0_i64 : i64 -> !ub
  %q = pto.castptr %c65536_i64 : i64 -> !ub
  pto.vecscope {
    %all = pto.pset_b32 "PAT_ALL" : !b32
    scf.for %i = %c0 to %c8192 step %c64 {
      %x = pto.vlds %p[%i] : !ub -> !f32
      %a = pto.vabs %x, %all : !f32, !b32 -> !f32
      %y = pto.vdiv %a, %x, %all : !f32, !f32, !b32 -> !f32
      %z = pto.vdiv %y, %a, %all : !f32, !f32, !b32 -> !f32
      pto.vsts %z, %q[%i], %all : !f32, !ub, !b32
    }
  }
  return
}
