<?xml version="1.0" encoding="UTF-8"?>
<!-- For a publisher of images. Fast DDS's default shared-memory segment is smaller than one frame, which then
     gets dropped or resent and holds up the small messages behind it. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shm</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="camera" is_default_profile="true">
    <rtps><userTransports><transport_id>large_shm</transport_id></userTransports></rtps>
  </participant>
</profiles>
