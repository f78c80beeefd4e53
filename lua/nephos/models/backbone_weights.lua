-- Each backbone's ImageNet weights at huggingface.co. It is apart from the networks, so that --help loads none.
return {
  mobilenetv2 = "timm/mobilenetv2_100.ra_in1k",
  resnet18 = "timm/resnet18.a1_in1k",
  resnet50 = "timm/resnet50.a1_in1k",
  vgg19 = "timm/vgg19.tv_in1k",
}
