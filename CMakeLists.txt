cmake_minimum_required(VERSION 3.20)
project(im2pano3d_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Layout.msg
  msg/NextBestView.msg
  msg/Place.msg
  msg/Room.msg
  msg/RoomObject.msg
  msg/RoomOutline.msg
  msg/Segment.msg
  msg/View.msg
  DEPENDENCIES geometry_msgs std_msgs
)

install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME})

# `ros2 run im2pano3d_ros NAME` runs the main() of a module in im2pano3d_ros.
function(install_node name module)
  configure_file(tools/executable.in bin/${name} @ONLY)
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/bin/${name} DESTINATION lib/${PROJECT_NAME})
endfunction()
install_node(extrapolate ros.node.lifecycle)
install_node(explorer ros.explorer.node)
install_node(simulate ros.demo.simulator)

ament_export_dependencies(rosidl_default_runtime)
ament_package()

# ament_python_install_package would clash with the target that rosidl makes for the same package. This comes
# last, so that our __init__.py replaces rosidl's empty one: since Lyrical, ament_package() installs that.
install(DIRECTORY ${PROJECT_NAME}/
  DESTINATION ${PYTHON_INSTALL_DIR}/${PROJECT_NAME}
  PATTERN "__pycache__" EXCLUDE
  PATTERN "*/__pycache__/*" EXCLUDE
)

option(IM2PANO3D_COMPILE "Compile the per-pixel loops while installing" ON)
if(IM2PANO3D_COMPILE)
  configure_file(tools/compile.cmake.in compile.cmake @ONLY)
  install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/compile.cmake)
endif()
