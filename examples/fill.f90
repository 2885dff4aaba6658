! The main job from Fortran, through iso_c_binding. Each column of the array is a snapshot.
program fill
  use, intrinsic :: iso_c_binding
  use, intrinsic :: ieee_arithmetic
  implicit none

  interface
    integer(c_int) function gkl_ensemble_wrap(data, type, snapshots, pixels, snapshot_stride, pixel_stride, &
                                              mask, options, ensemble) bind(c)
      import
      type(c_ptr), value :: data, mask, options
      integer(c_int), value :: type
      integer(c_int64_t), value :: snapshots, pixels, snapshot_stride, pixel_stride
      type(c_ptr), intent(out) :: ensemble
    end function
    integer(c_int) function gkl_learn(ensemble, options, basis, fit) bind(c)
      import
      type(c_ptr), value :: ensemble, options, basis
      type(c_ptr), intent(out) :: fit
    end function
    integer(c_int) function gkl_fit_fill(fit, first, count, type, filled, errors, flags) bind(c)
      import
      type(c_ptr), value :: fit, filled, errors, flags
      integer(c_int64_t), value :: first, count
      integer(c_int), value :: type
    end function
    subroutine gkl_fit_free(fit) bind(c)
      import
      type(c_ptr), value :: fit
    end subroutine
    subroutine gkl_ensemble_free(ensemble) bind(c)
      import
      type(c_ptr), value :: ensemble
    end subroutine
  end interface

  integer(c_int), parameter :: gkl_float64 = 0
  integer(c_int64_t), parameter :: snapshots = 40, pixels = 30, zero = 0, one = 1
  real(c_double), target :: truth(pixels, snapshots), gappy(pixels, snapshots), filled(pixels, snapshots)
  type(c_ptr) :: ensemble, fit
  integer(c_int64_t) :: s, i

  do s = 1, snapshots
    do i = 1, pixels
      truth(i, s) = sin(0.3d0*s + 0.2d0*i)
      gappy(i, s) = merge(ieee_value(0d0, ieee_quiet_nan), truth(i, s), mod(7*s + i*i, 5_c_int64_t) == 0)
    end do
  end do

  if (gkl_ensemble_wrap(c_loc(gappy), gkl_float64, snapshots, pixels, pixels, one, c_null_ptr, c_null_ptr, &
                        ensemble) /= 0) error stop 'cannot wrap the data'
  if (gkl_learn(ensemble, c_null_ptr, c_null_ptr, fit) /= 0) error stop 'cannot learn'
  if (gkl_fit_fill(fit, zero, snapshots, gkl_float64, c_loc(filled), c_null_ptr, c_null_ptr) /= 0) &
    error stop 'cannot fill'
  call gkl_fit_free(fit)
  call gkl_ensemble_free(ensemble)

  print '(a, es8.1)', 'largest error ', maxval(abs(filled - truth))
  if (.not. all(abs(filled - truth) < 1d-6)) error stop 'the fill is wrong'
end program
